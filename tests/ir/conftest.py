import pytest

pytest.register_assert_rewrite("ir_file")
