import pytest


@pytest.mark.parametrize(
    ("words", "lines"),
    [
        (["12.0f+PTX;8.0;9.0a"], "sm_80 sm_90a sm_120f compute_120f"),
        (["9.0a", "8.0"], "sm_80 sm_90a"),
        (["8.0;9.0a", "--device", "8.9"], "sm_80"),
        (["Hopper", "--device=sm_120"], "compute_90"),
    ],
)
def test_one_gencode_a_line(cli, words, lines):
    assert cli("archs", *words) == (0, lines.replace(" ", "\n") + "\n", "")


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["9.0a", "--device", "10.0"], 1, "none of sm_90a runs on 10.0"),
        (["banana"], 2, "'banana' is not a gencode"),
        ([""], 2, "empty"),
        (["8.0", "--device", "x"], 2, "not a compute capability"),
        (["12.0f", "--cuda-version", "12.8"], 2, "CUDA 12.8 cannot compile for '12.0f'"),
        (["8.0", "--cuda-version", "new"], 2, "not a CUDA version"),
    ],
)
def test_failures(cli, words, status, message):
    result = cli("archs", *words)
    assert result[:2] == (status, "")
    assert message in result[2]
