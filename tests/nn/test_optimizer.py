"""Our Adam against torch's."""

import torch
from torch.nn.functional import embedding

from spacy_taskoov.nn.optimizer import Adam


def test_dense_weights_move_as_in_torch_and_table_rows_end_up_where_torchs_do():
    torch.manual_seed(0)
    ours = [torch.zeros(4, 3, requires_grad=True), torch.zeros(3, requires_grad=True)]
    theirs = [part.detach().clone().requires_grad_() for part in ours]
    optimizer, reference = Adam(ours, max_norm=1.0), torch.optim.Adam(theirs, lr=0.01)
    for step in range(400):
        rows, slope = torch.tensor([0, 2, 2] if step in (200, 300) else [3]), torch.randn(3)
        for (table, bias), sparse in ((ours, True), (theirs, False)):
            ((embedding(rows, table, sparse=sparse) + bias) @ slope).sum().backward()
        assert optimizer.step(0.01)
        torch.nn.utils.clip_grad_norm_(theirs, 1.0)
        reference.step()
        reference.zero_grad()
    torch.testing.assert_close(ours[1], theirs[1], atol=1e-4, rtol=0)
    torch.testing.assert_close(ours[0][:3], theirs[0][:3], atol=0.01, rtol=0)
    assert ours[0][0].abs().max() > 0.1 and not ours[0][1].any()
    assert not optimizer.step(0.01)
