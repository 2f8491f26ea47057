"""Tells the user's files from libraries' in PyTorch's traces, which give a path below its entry of `sys.path`.

So `site-packages/transformers/trainer.py` arrives as `transformers/trainer.py`, and only its folder says whose it is.
A package that is not known here counts as the user's.
"""

from __future__ import annotations

import sys

from podlake.transforms.vocabulary import sources
from podlake.transforms.vocabulary.names import Names

FRAME_PATH = Names(r"^(.+)\(-?\d+\): ", "transformers/trainer.py(1591): train", unlike=["nn.Module: Linear_0"])
SCRIPT = ""  # The project of the files beside the script, which are in no package.

_LIBRARIES = (
    f"{sources.PACKAGES}|torch(vision|audio|text|metrics|data|rec|ao|tune|titan|_npu|_geometric)|functorch|timm|kornia"
    "|transformers|accelerate|peft|trl|diffusers|tokenizers|safetensors|huggingface_hub|sentence_transformers"
    "|lightning(_fabric|_utilities)?|pytorch_lightning|composer|ignite|fastai|mmengine|nemo|megatron|deepspeed|fairscale"
    "|apex|transformer_engine|triton|flash_attn|flashinfer|xformers|liger_kernel|bitsandbytes|aiter|fbgemm_gpu|vllm"
    "|sglang|ray|horovod|webdataset|albumentations|PIL|cv2|scipy|sklearn|pandas|pyarrow|h5py|matplotlib|joblib|dill"
    "|multiprocess|fsspec|boto3|botocore|requests|urllib3|tqdm|rich|wandb|mlflow|tensorboardX?|hydra|omegaconf|click"
    "|fire|pydantic|yaml|psutil|packaging|sympy|google|IPython|ipykernel|tornado|_distutils_hack|podlake_recorder"
)
_LIBRARY_FILE = (
    sources.INSTALLED_FILE
    | sources.FRAMEWORK_FILE
    | Names(rf"(^|/)({_LIBRARIES})/|/torchinductor_|^<eval_with_key>|^typing_extensions\.py$", "vllm/v1/engine/core.py")
    # Users have folders of this name too.
    | Names(
        r"^datasets/((arrow|iterable)_\w+|table|fingerprint|info|formatting/\w+|features/\w+|utils/\w+)\.py$",
        "datasets/arrow_dataset.py",
        unlike=["datasets/coco.py"],
    )
)


def project_of(path: str) -> str | None:
    """The user's package that a file belongs to, or `SCRIPT`; None if the file is Python's or a library's."""
    path = path.replace("\\", "/")
    top, slash, _ = path.partition("/")
    if _LIBRARY_FILE.fits(path) or top.removesuffix(".py") in sys.stdlib_module_names:
        return None
    return top if slash else SCRIPT
