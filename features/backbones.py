"""The weights of timm's image networks."""

from features.checkpoints import HubFolder, OwnCheckpoint
from features.weights import Fetchable, HubWeights

DINOV2_SMALL = "vit_small_patch14_dinov2.lvd142m"
RESNET_18 = "resnet18.a1_in1k"
VGG_19 = "vgg19.tv_in1k"
NAME_PATTERN = r"^\w[\w.-]*$"  # timm would take `hf-hub:…` for something to download

_FILE = "model.safetensors"
_SHA256 = {
    DINOV2_SMALL: "04d27f3400d059fc0cfd7d17dd1909a75bf3ea8fb3eeb48b97cb99e57ee20081",
    RESNET_18: "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
}


class _TimmFolder(HubFolder):
    FILES = (_FILE,)


def backbone_weights(name: str, own: str = "") -> Fetchable:
    if own:
        return OwnCheckpoint(own)
    if name in _SHA256:
        return HubWeights(f"timm/{name}", _FILE, _SHA256[name])
    return _TimmFolder(f"timm/{name}")
