"""One module for each kind of action. Each one names its arguments in its docstring."""
