"""Plans what a store lacks, and computes it in supervised workers."""
