import pytest

from ingest.projection import bulk


@pytest.mark.parametrize("model", bulk.COLUMNS)
def test_a_bulk_row_fills_every_column_of_its_model(model):
    columns = [field.column for field in model._meta.concrete_fields if not field.auto_created]
    assert sorted(bulk.COLUMNS[model]) == sorted(columns)
