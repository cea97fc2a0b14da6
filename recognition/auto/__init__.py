"""The default model: temporal convolutions on the skeleton, fused with whatever else there is."""
