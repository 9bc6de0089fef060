"""Pretrained networks for tests, which never download one: `make deep` does."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

DINOV2, TIMM_RESNET = "facebook/dinov2-small", "timm/resnet18.a1_in1k"

# The named pipelines that need downloads.
PRETRAINED = ("dinov2", "deep_fusion")


def downloaded(name):
    """Skips the test unless torch is installed and the hub client has the model."""
    pytest.importorskip("torch")
    if not isinstance(pytest.importorskip("huggingface_hub").try_to_load_from_cache(name, "model.safetensors"), str):
        pytest.skip(f"{name} has not been downloaded")
    return name


def onnx_file(path, mixing):
    """Mixes each pixel's channels. Its outputs are that map, and its mean."""
    nodes = [
        helper.make_node("Conv", ["picture", "mixing"], ["map"]),
        helper.make_node("GlobalAveragePool", ["map"], ["pooled"]),
        helper.make_node("Flatten", ["pooled"], ["vector"]),
    ]
    shapes = {"picture": (1, mixing.shape[1], 56, 56), "vector": (1, len(mixing)), "map": (1, len(mixing), 56, 56)}
    picture, *outputs = (helper.make_tensor_value_info(name, TensorProto.FLOAT, each) for name, each in shapes.items())
    weights = numpy_helper.from_array(mixing.astype(np.float32)[..., None, None], "mixing")
    graph = helper.make_graph(nodes, "mix", [picture], outputs, [weights])
    path.write_bytes(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]).SerializeToString())
    return path
