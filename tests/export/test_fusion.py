import keras
import numpy as np

import denoisezoo as dz
from denoisezoo.export.lite.flatbuffer import Flatbuffer
from denoisezoo.models.layers.blocks import Regroup
from denoisezoo.runtime.graph import Graph


def test_a_preset_graph_copies_little_and_computes_the_same_at_any_batch(tmp_path):
    keras.utils.set_random_seed(0)

    def convolved(x, activation=None, channels=4):
        layer = keras.layers.Conv1D(
            channels, 3, padding="same", activation=activation, bias_initializer="ones"
        )
        return layer(x)

    signal = keras.Input((None, 1))
    stem = convolved(signal)
    shared = convolved(stem, "relu")
    # A constant after an activation, or beside another reader, is not the convolution's bias.
    branches = (
        convolved(shared + np.arange(4, dtype="float32")) + convolved(stem - np.ones(4, "float32")) + stem
    )
    model = keras.Model(signal, convolved(Regroup(4)(branches + shared), channels=1))
    content = (
        dz.export.preset(model, tmp_path / "mine", kind="ecg", sample_rate=250) / "model.tflite"
    ).read_bytes()

    noisy = np.random.default_rng(0).normal(size=(3, 77, 1)).astype(np.float32)
    np.testing.assert_allclose(Graph(content).run({"noisy": noisy})["clean"], model(noisy), atol=1e-5)
    file = Flatbuffer(content)
    names = [file.name_of(operator) for operator in file.graph.operators]
    assert names.count("CONV_2D") == 5 and names.count("EXPAND_DIMS") <= 3 and names.count("ADD") <= 4
