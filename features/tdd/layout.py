"""Facts about the deep descriptors that need no network loaded."""

from features.backbones import RESNET_18, backbone_weights

BACKBONE = backbone_weights(RESNET_18)
# The stages that each stream pools, and their channels.
STREAMS = {"spatial": {3: 256, 4: 512}, "temporal": {2: 128, 3: 256}}
NORMALISATIONS = ("spatiotemporal", "channel")
UNIT = 17  # what is stored for 1, so that a sum over 15 points fits a byte
