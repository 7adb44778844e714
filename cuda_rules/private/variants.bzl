"""Checks a target's `params`, `prebuild` and `exclude`, and lists the variants that they ask for."""

_MOST_PREBUILT = 100000
_PLAIN = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

# -2^63 has no literal in C++, and a literal past 2^64 - 1 is cut short with only a warning.
_LEAST, _GREATEST = 1 - (1 << 63), (1 << 64) - 1
_KEYWORDS = """
alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t
class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit
continue decltype default delete do double dynamic_cast else enum explicit export extern false float
for friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or
or_eq private protected public register reinterpret_cast requires return short signed sizeof static
static_assert static_cast struct switch template this thread_local throw true try typedef typeid
typename union unsigned using virtual void volatile wchar_t while xor xor_eq
""".replace("\n", " ").split(" ")

def is_identifier(text):
    """Whether `text` is a name in both C++ and Python."""
    return type(text) == "string" and text != "" and not text.strip(_PLAIN) and not text[0].isdigit()

def _check_values(target, name, values):
    if type(values) not in ("list", "tuple") or not values:
        fail("%s: the parameter %s needs a list of values, not %r" % (target, name, values))
    spelled = {}
    for value in values:
        if type(value) not in ("string", "int", "float", "bool"):
            fail("%s: %s=%r is not a string, number or boolean" % (target, name, value))
        if type(value) == "int" and (value < _LEAST or value > _GREATEST):
            fail("%s: %s=%r does not fit a C++ integer; use values from %d to %d" % (target, name, value, _LEAST, _GREATEST))
        if type(value) == "float" and str(value).lstrip("+-") in ("inf", "nan"):
            fail("%s: %s=%r is not a finite number; use a string for this case" % (target, name, value))
        first = spelled.setdefault(str(value), value)
        if type(first) != type(value):
            fail("%s: the parameter %s has both %r and %r, which are spelled alike; keep one" % (target, name, first, value))
    if len({value: None for value in values}) != len(values):
        fail("%s: the parameter %s repeats a value in %r" % (target, name, values))

def _check_macros(target, params):
    """Refuses names or values that would share a macro, since `<cubinet/params.h>` writes macros in upper case."""
    owners = {}
    for name, values in params.items():
        for value in values:
            if type(value) in ("int", "bool"):
                macro, owner = name, name
            elif type(value) == "string" and value and not value.strip(_PLAIN):
                macro, owner = name + "_" + value, "%s=%r" % (name, value)
            else:
                continue
            if owners.setdefault(macro.upper(), owner) != owner:
                fail("%s: %s and %s both give the macro CUBINET_PARAM_%s; rename one" % (target, owners[macro.upper()], owner, macro.upper()))

def encode_matrix(target, params, prebuild, exclude):
    """Checks the `params`, `prebuild` and `exclude` of a Bazel macro, and makes them attributes of its rule.

    Args:
      target: the target's name, for errors.
      params: each parameter's values.
      prebuild: the values to build ahead of time. A parameter that it leaves out has all its values built.
      exclude: dicts from parameters to values. A combination that matches all entries of one dict is left out.

    Returns:
      The rule's attributes, as a dict. Their values are JSON, since no attribute type mixes strings and numbers.
    """
    for name, values in params.items():
        if not is_identifier(name):
            fail("%s: the parameter %r needs a name that is a C++ identifier" % (target, name))
        if name in _KEYWORDS:
            fail("%s: the parameter %r is named like a C++ keyword; rename it" % (target, name))
        _check_values(target, name, values)
    _check_macros(target, params)
    for name, values in prebuild.items():
        if name not in params:
            fail("%s: `prebuild` names %r; the parameters are %s" % (target, name, list(params)))
        if type(values) not in ("list", "tuple") or [v for v in values if v not in params[name]]:
            fail("%s: `prebuild` has %s=%r; it takes a list out of %r, which are that parameter's values" % (target, name, values, params[name]))
    for values in exclude:
        if type(values) != "dict" or not values or [v for n, v in values.items() if v not in params.get(n, [])]:
            fail("%s: `exclude` has %r, but takes dicts that give some parameters one value each; the parameters are %r" % (target, values, params))
    built = params | {name: [v for v in params[name] if v in values] for name, values in prebuild.items()}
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
    """Lists the variants that are built ahead of time.

    Args:
      ctx: the context of a rule with the attributes from `encode_matrix`.

    Returns:
      A struct(name, params) for each variant. The name goes into file names. It depends only on the
      variant's own values, so adding a value recompiles no other variant.
    """
    combinations = [{}]
    for name, values in json.decode(ctx.attr.prebuild_json).items():
        combinations = [params | {name: value} for params in combinations for value in values]
    for values in json.decode(ctx.attr.exclude_json):
        combinations = [params for params in combinations if params | values != params]
    named = {}
    for params in combinations:
        first = named.setdefault(_name(params) or "default", params)
        if first != params:
            fail("the variants %r and %r would have one file name; change one of their values" % (first, params))
    return [struct(name = name, params = params) for name, params in named.items()]

def _name(params):
    name = ".".join(["%s-%s" % item for item in params.items()])
    plain = "".join([c for c in name.elems() if c in _PLAIN + ".-"])[:120]
    return name if plain == name else "%s.%x" % (plain, hash(name) & 0xffffffff)
