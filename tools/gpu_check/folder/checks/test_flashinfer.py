"""FlashInfer's unmodified sources, as examples/flashinfer builds them, against torch.

fp4_kv_quantization is not launched: its kernel traps below compute capability 10.0.
"""

import ctypes
import math

import pytest
import torch
import tvm_ffi

import cubinet

slow = pytest.mark.slow
halves = pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
library = cubinet.Library("flashinfer_corpus")


def posing_as_cuda(tensor):
    """Takes a CPU tensor past FlashInfer's checks of its arguments, to the first CUDA call."""
    capsule = torch.utils.dlpack.to_dlpack(tensor)
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    # A DLTensor starts with the data's address, and then the device's type.
    ctypes.c_int.from_address(address + 8).value = 2
    return tvm_ffi.from_dlpack(capsule)


@pytest.fixture
def call(launching, device):
    def run(module, function, *arguments):
        function = library.load(module)[function]
        if device == "cpu":
            arguments = [posing_as_cuda(a) if torch.is_tensor(a) else a for a in arguments]
        with launching():
            function(*arguments)

    with torch.device(device):
        yield run


def merged(v, s):
    """Attention states along dimension 1 become one. `s` is a logarithm to base 2."""
    natural = s.double() * math.log(2)
    values = (natural.softmax(1)[..., None] * v.double()).sum(1)
    return values.to(v.dtype), (natural.logsumexp(1) / math.log(2)).float()


def assert_states(actual, expected):
    rtol = 2 * torch.finfo(expected[0].dtype).eps
    torch.testing.assert_close(actual[0], expected[0], rtol=rtol, atol=1e-4)
    torch.testing.assert_close(actual[1], expected[1], rtol=1e-4, atol=1e-4)


@slow
@halves
@pytest.mark.parametrize("in_place", [False, True])
def test_merge_state(call, dtype, in_place):
    v, s = torch.randn(2, 37, 8, 128, dtype=dtype), torch.randn(2, 37, 8) * 3
    expected = merged(v.transpose(0, 1), s.transpose(0, 1))
    if in_place:
        out = v[0], s[0]
        call("cascade", "merge_state_in_place", *out, v[1], s[1], None)
    else:
        out = torch.zeros_like(v[0]), torch.zeros_like(s[0])
        call("cascade", "merge_state", v[0], s[0], v[1], s[1], *out)
    assert_states(out, expected)


@slow
@halves
@pytest.mark.parametrize(("tokens", "states"), [(37, 5), (3, 100)], ids=["few", "many"])
def test_merge_states(call, dtype, tokens, states):
    v, s = torch.randn(tokens, states, 8, 128, dtype=dtype), torch.randn(tokens, states, 8) * 3
    expected = merged(v, s)
    out = torch.zeros(tokens, 8, 128, dtype=dtype), torch.zeros(tokens, 8)
    call("cascade", "merge_states", v, s, *out)
    assert_states(out, expected)


@slow
@halves
def test_concat_mla_k(call, dtype):
    nope, rope = torch.randn(19, 128, 128, dtype=dtype), torch.randn(19, 1, 64, dtype=dtype)
    expected = torch.cat([nope, rope.expand(19, 128, 64)], -1)
    k = torch.zeros_like(expected)
    call("concat_mla", "concat_mla_k", k, nope, rope)
    assert torch.equal(k, expected)


@halves
def test_nvfp4_kv_dequant(call, dtype):
    """The kernel reads its values from a `__constant__` table."""
    packed = torch.randint(256, (33, 128), dtype=torch.uint8)
    scales = (torch.rand(33, 16) * 4 + 0.25).to(torch.float8_e4m3fn)
    magnitudes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    codes = torch.stack([packed & 15, packed >> 4], -1).flatten(1).long()
    values = torch.cat([magnitudes, -magnitudes])[codes]
    expected = (values * scales.float().repeat_interleave(16, 1) * 0.5).to(dtype)
    out = torch.zeros_like(expected)
    arguments = packed, scales.view(torch.uint8), torch.tensor([0.5]), out
    call("fp4_kv_dequantization", "nvfp4_kv_dequant", *arguments)
    assert torch.equal(out, expected)


@slow
@halves
def test_append_paged_kv_cache(call, dtype):
    def ints(*values):
        return torch.tensor(values, dtype=torch.int32)

    # Two sequences, of 20 and 37 tokens, in pages of 16.
    pages, starts, last_lengths = ints(5, 0, 3, 6, 1), ints(0, 2, 5), ints(4, 5)
    sequences, positions = ints(*[0] * 20, *[1] * 37), ints(*range(20), *range(37))
    k, v = torch.randn(2, 57, 4, 128, dtype=dtype)
    cache = torch.zeros(2, 7, 16, 4, 128, dtype=dtype)
    expected = cache.clone()
    page, slot = pages[starts[sequences] + positions // 16], positions % 16
    expected[0][page, slot], expected[1][page, slot] = k, v
    table, token_major = (pages, starts, last_lengths), 0
    call("page", "append_paged_kv_cache", k, v, sequences, positions, *cache, *table, token_major)
    assert torch.equal(cache, expected)


@slow
@pytest.mark.parametrize("order", ["big", "little"])
def test_packbits(call, order):
    bits = torch.rand(10_003) < 0.5
    weights = 2 ** torch.arange(8)
    padded = torch.cat([bits, bits.new_zeros(5)]).view(-1, 8)
    expected = (padded * (weights.flip(0) if order == "big" else weights)).sum(1).to(torch.uint8)
    out = torch.zeros_like(expected)
    call("quantization", "packbits", bits, order, out)
    assert torch.equal(out, expected)


@slow
@halves
def test_per_token_group_quant_8bit(call, dtype):
    x = torch.randn(21, 4, 128, dtype=dtype)
    expected = x.float().abs().amax(-1) / 127
    out, scales = torch.zeros_like(x, dtype=torch.int8), torch.zeros_like(expected)
    eps, group_size, groups_per_row, scale_stride = 1e-10, 128, 4, 4
    layout = group_size, groups_per_row, scale_stride, False, False
    call("quantization", "per_token_group_quant_8bit", x, out, scales, eps, *layout)
    torch.testing.assert_close(scales, expected)
    torch.testing.assert_close(out.float(), x.float() / expected[..., None], rtol=0, atol=0.501)


@slow
def test_the_module_for_newer_gpus_loads():
    assert library.load("fp4_kv_quantization").implements_function("nvfp4_kv_quant")
