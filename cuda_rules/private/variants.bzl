"""Expands a matrix of parameters into variants."""

_MOST_PREBUILT = 100000
_PLAIN = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

def is_identifier(text):
    """Whether `text` is a name in both C++ and Python."""
    return type(text) == "string" and text != "" and not text.strip(_PLAIN) and not text[0].isdigit()

def encode_matrix(target, params, prebuild, exclude):
    """Checks the `params`, `prebuild` and `exclude` of a macro.

    Args:
      target: the target's name, for errors.
      params: each parameter's values.
      prebuild: the values to build ahead of time, for the parameters that are narrowed.
      exclude: dicts of values. A combination that has all of one dict's is no variant.

    Returns:
      The rule's attributes. They are JSON, since no attribute type mixes strings and numbers.
    """
    for name, values in params.items():
        if not is_identifier(name):
            fail("%s: the parameter %r needs a name that is a C++ identifier" % (target, name))
        if type(values) not in ("list", "tuple") or not values:
            fail("%s: the parameter %s needs a list of values, not %r" % (target, name, values))
        for value in values:
            if type(value) not in ("string", "int", "float", "bool"):
                fail("%s: %s=%r is not a string, number or boolean" % (target, name, value))
        if len({value: None for value in values}) != len(values):
            fail("%s: the parameter %s repeats a value in %r" % (target, name, values))
    for name, values in prebuild.items():
        if name not in params:
            fail("%s: `prebuild` names %r; the parameters are %s" % (target, name, list(params)))
        if type(values) not in ("list", "tuple") or [v for v in values if v not in params[name]]:
            fail("%s: `prebuild` has %s=%r; it takes a list out of %r" % (target, name, values, params[name]))
    for values in exclude:
        if type(values) != "dict" or not values or [v for n, v in values.items() if v not in params.get(n, [])]:
            fail("%s: `exclude` has %r; it takes dicts with one value each out of %r" % (target, values, params))
    built = {name: [v for v in values if v in prebuild.get(name, values)] for name, values in params.items()}
    count = 1
    for values in built.values():
        count *= len(values)
    if count > _MOST_PREBUILT:
        fail("%s: %d variants pass the limit of %d; narrow `prebuild`" % (target, count, _MOST_PREBUILT))
    return {
        "exclude_json": json.encode(exclude),
        "params_json": json.encode(params),
        "prebuild_json": json.encode(built),
    }

def prebuilt_variants(ctx):
    """The variants to build.

    Args:
      ctx: of a rule with the attributes from `encode_matrix`.

    Returns:
      A struct(name, params) for each. No name depends on the rest of the matrix.
    """
    combinations = [{}]
    for name, values in json.decode(ctx.attr.prebuild_json).items():
        combinations = [params | {name: value} for params in combinations for value in values]
    for values in json.decode(ctx.attr.exclude_json):
        combinations = [params for params in combinations if params | values != params]
    return [struct(name = _name(params) or "default", params = params) for params in combinations]

def _name(params):
    name = ".".join(["%s-%s" % item for item in params.items()])
    plain = "".join([c for c in name.elems() if c in _PLAIN + ".-"])[:120]
    return name if plain == name else "%s.%x" % (plain, hash(name) & 0xffffffff)
