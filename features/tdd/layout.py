"""Facts about the deep descriptors that need no network loaded."""

from features.weights import HubWeights

BACKBONE = HubWeights(
    "timm/resnet18.a1_in1k",
    "model.safetensors",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
)
# The stages that each stream pools, and their channels.
STREAMS = {"spatial": {3: 256, 4: 512}, "temporal": {2: 128, 3: 256}}
NORMALISATIONS = ("spatiotemporal", "channel")
UNIT = 17  # what is stored for 1, so that a sum over 15 points fits a byte
