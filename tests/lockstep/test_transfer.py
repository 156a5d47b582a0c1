import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal

from retest.lockstep.transfer import upload
from support.toy import DEVICES


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize("rows", [1, 4096, 20_001])
def test_every_number_arrives_in_its_place(rows, dtype, device):
    source = np.arange(3 * rows, dtype=dtype).reshape(3, rows).T
    target = torch.from_numpy(np.zeros((rows, 3), dtype)).to(device)
    upload(target, source)
    assert_array_equal(target.cpu(), source)
