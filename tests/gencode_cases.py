"""Gencode lists and ranges, for the portable modules in Python and in Starlark."""

ACCEPTED = {
    **dict.fromkeys(
        [
            "8.0;9.0a",
            "8.0 9.0a",
            "80,90a",
            "sm_80, SM_90A",
            "80-real;90a-real",
            "9.0a;8.0;8.0;",
            ' "8.0" \r\n\tsm90a\n',
        ],
        "sm_80 sm_90a",
    ),
    **dict.fromkeys(["9.0+PTX", "Hopper", "9.0 + ptx", "90-virtual 90-real"], "sm_90 compute_90"),
    "compute_80:sm_80,sm_86": "sm_80 sm_86<80",
    "compute_80: sm_86, compute_80; sm_89": "compute_80 sm_86<80 sm_89",
    "compute_80:sm_80,90a": "sm_80 sm_90a",
    "10.0;10.0a": "sm_100 sm_100a",
    "12.0f+PTX;10.0a;10.0f": "sm_100f sm_100a sm_120f compute_120f",
    "compute_100f:sm_100f,sm_103a": "sm_100f sm_103a<100f",
    "Ampere Ada": "sm_80 sm_86 compute_86 sm_89 compute_89",
}

# The list, the toolkit, and what the error must say.
REFUSED = [
    ("10.0;10.0f", "13.0", ["10.0 together with 10.0f"]),
    ("9.0f", "13.0", ["'9.0f'", "valid forms"]),
    ("8.0a", "13.0", ["'8.0a'", "valid forms"]),
    ("8.0;banana", "13.0", ["'banana'", "valid forms"]),
    ("1.00", "13.0", ["'1.00'"]),
    ("8,0", "13.0", ["'8'"]),
    (" ; ", "13.0", ["empty", "valid forms"]),
    ("", "13.0", ["empty"]),
    ("12.0f", "12.8", ["'12.0f'", "CUDA 12.9"]),
    ("7.0", "13.0", ["'7.0'", "12.9"]),
    ("10.1", "13.0", ["'10.1'", "12.8", "11.0"]),
    ("10.7a", "13.0", ["'10.7a'", "CUDA 13.4"]),
    ("13.0f", "13.0", ["'13.0f'", "a newer toolkit"]),
    ("800", "13.0", ["'800'", "valid forms"]),
    ("compute_86:sm_80", "13.0", ["sm_80 cannot be made from compute_86"]),
    ("compute_80:sm_80,sm_90a", "13.0", ["sm_90a cannot be made from compute_80"]),
    ("compute_80:sm_86;8.6", "13.0", ["sm_86", "keep one"]),
    ("8.0;" * 2000, "13.0", ["at most 4096"]),
]

# A value of `archs`, the targets of a list, and the images with which it serves them.
SERVED = [
    (">=8.0", "75 80 107a 130f", "sm_80 sm_107a sm_130f"),
    ("<12.0", "107a 120 130f", "sm_107a"),
    ("10.0f", "100 103a 105f 110a", "sm_103a sm_105f"),
    ("13.0", "121 130 130f 131", "sm_130 sm_130f"),
    ("8.0+PTX", "80", "sm_80 compute_80"),
    ("8.0+PTX", "75", ""),
    ("8.0 + ptx", "86", "sm_80 compute_80"),
    ("8.0+PTX", "87", "compute_80"),
    ("8.0+PTX", "90a 130f", "compute_80"),
    ("7.5+PTX; 8.9+PTX", "80 90a", "compute_75 compute_89"),
    ("8.0+PTX; 9.0a", "90a", "sm_90a"),
    ("9.0+PTX", "90a", "compute_90 sm_90a"),
    ("9.0a+PTX", "100a", ""),
    ("10.0+PTX", "100f 103a", "compute_100 sm_100f"),
    ("7.0+PTX", "80", ""),
]


def spell(sources):
    """Each gencode with that of its PTX, as the table writes them."""
    archs = {gencode: source.partition("_")[2] for gencode, source in sources.items()}
    return " ".join(g if g.endswith(f"_{arch}") else f"{g}<{arch}" for g, arch in archs.items())
