import torch

from cubinet.loader import driver


def test_cubinet_sees_the_gpus_that_torch_does():
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    expected = [
        (torch.cuda.get_device_name(i), int("{}{}".format(*torch.cuda.get_device_capability(i))))
        for i in range(count)
    ]
    assert [(gpu.name, gpu.arch) for gpu in driver.gpus()] == expected


def test_the_folder_is_built_for_this_gpu():
    assert {gpu.arch for gpu in driver.gpus()} <= {90}, "the check needs compute capability 9.0"
