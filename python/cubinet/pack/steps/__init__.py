"""The steps that pack, unpack and deliver wheels. Each module is one step."""
