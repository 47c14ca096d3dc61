"""Telling other programs' model files by their first bytes."""

import re

IMPORTED = {
    "LightGBM": rb"tree\r?\n",
    "XGBoost": rb'\{(\s*"version"\s*:\s*\[[\d\s,]+\]\s*,)?(\s*"|[LlIiU].{1,8})learner(?!"\s*:\s*\{\s*"generic_param)',
    "CatBoost": rb'\{\s*"(ctr_data|features_info|model_info|oblivious_trees)"',
    "ONNX": rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]",
}
_PICKLE = "load it in Python, where you can trust it, and pass the object to pwl_export.import_model"
_PACKED = f"it is compressed, as joblib files are; unpack it, or {_PICKLE}"
_SAVE_MODEL = 'write the model with save_model("model.json") to import it'
_INCOMPLETE = f"which is only part of a model; {_SAVE_MODEL}"
_OTHERS = {
    rb"\x80[\x02-\x05]": f"it is a pickle or joblib file, which can run any code and is never opened; {_PICKLE}",
    rb"\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\x04\x22M\x18": _PACKED,
    rb"CBM1": 'it is CatBoost\'s binary file; save it with save_model(path, format="json") to import it',
    rb'\{\s*"name":\s*"tree"': "it is LightGBM's JSON dump; write the model with save_model to import it",
    rb'booster\[0\]:|0:(\[|leaf=)|\[\s*"?\s*\{\s*\\?"nodeid': f"it is XGBoost's dump of its trees, {_INCOMPLETE}",
    rb'\{\s*"learner"\s*:\s*\{\s*"generic_param': f"it is XGBoost's configuration, {_INCOMPLETE}",
    rb'\{(\s*"|[LlIiU].{1,8})Config': f"it is XGBoost's snapshot of its memory; {_SAVE_MODEL}",
    rb"(<\?xml[^>]*>\s*)?<PMML": "it is PMML; import the file that the model's own library saves, or the object",
    rb"binf": "it is XGBoost's old binary file; load it in XGBoost and save it as .json to import it",
    rb"PK\x03\x04|\x89HDF": "it is an archive, as Keras, PyTorch and skops write; export it to ONNX to import it",
}


def library_of(content: bytes) -> str | None:
    return next((name for name, start in IMPORTED.items() if _starts(content, start)), None)


def advice_on(content: bytes) -> str | None:
    """What the file is and what to do with it, if it is another program's that cannot be imported."""
    return next((advice for start, advice in _OTHERS.items() if _starts(content, start)), None)


def _starts(content: bytes, pattern: bytes) -> bool:
    return bool(re.match(pattern, content[:200].removeprefix(b"\xef\xbb\xbf"), re.DOTALL))
