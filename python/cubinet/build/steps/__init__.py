"""The steps that are the same for every vendor."""
