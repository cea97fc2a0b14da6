"""MAF-Net: a skeleton stream and an RGB stream, fused."""
