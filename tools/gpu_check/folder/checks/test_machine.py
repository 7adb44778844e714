import torch

from cubinet.vendors.cuda import driver


def test_cubinet_sees_the_gpus_that_torch_does():
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    expected = [
        (torch.cuda.get_device_name(i), "{}.{}".format(*torch.cuda.get_device_capability(i)))
        for i in range(count)
    ]
    assert list(driver.gpus()) == expected


def test_the_folder_is_built_for_this_gpu():
    assert {device for _, device in driver.gpus()} <= {"9.0"}, "the check needs a GPU of 9.0"
