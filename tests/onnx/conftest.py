import onnx
import onnxruntime
import pytest

import graphlab as mx


@pytest.fixture
def exported(tmp_path, monkeypatch):
    """Exports a model, checks the file, and loads it into onnxruntime."""
    monkeypatch.setenv("GRAPHLAB_BACKEND", "interpreter")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3

    def export(*args, **kwargs):
        path = mx.onnx.export_model(*args, onnx_file_path=str(tmp_path / "m.onnx"), **kwargs)
        onnx.checker.check_model(path, full_check=True)
        return onnxruntime.InferenceSession(path, options)

    return export
