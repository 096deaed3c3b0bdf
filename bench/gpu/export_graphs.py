"""Write the graphs of the GPU race as ONNX files with no weights, which the race then makes up."""

import argparse
import io
from pathlib import Path

import onnx
import torch
from contestants import DTYPES, Contestant, contestants


def export(contestant: Contestant) -> onnx.ModelProto:
    past = [name for name in contestant.inputs if name.startswith("past")]
    open_axes = {name: {2: "past"} for name in past}
    if past:
        open_axes |= {"input_ids": {1: "new"}, "position_ids": {1: "new"}}
    file = io.BytesIO()
    torch.onnx.export(
        contestant.net,
        tuple(contestant.inputs.values()),
        file,
        input_names=list(contestant.inputs),
        output_names=["logits", *(name.replace("past_key_values", "present") for name in past)],
        dynamic_axes=open_axes,
        opset_version=18,
        dynamo=False,
        export_params=False,
        do_constant_folding=False,
    )
    model = onnx.load_from_string(file.getvalue())

    ports = {port.name: port for port in model.graph.input}
    for name, values, offset in contestant.weights():
        if name not in ports:
            continue
        weight = model.graph.initializer.add(
            name=name,
            dims=values.shape,
            data_type=ports[name].type.tensor_type.elem_type,
            data_location=onnx.TensorProto.EXTERNAL,
        )
        place = {"location": "weights", "offset": offset, "length": values.nbytes}
        for key, value in place.items():
            weight.external_data.add(key=key, value=str(value))
        model.graph.input.remove(ports[name])
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shallow", action="store_true", help="with few layers")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for precision in DTYPES:
        for contestant in contestants(precision, arguments.shallow):
            file = arguments.folder / f"{contestant.name}.onnx"
            file.write_bytes(export(contestant).SerializeToString())


if __name__ == "__main__":
    main()
