# TSRN with the mask, alignment and gradient loss of its own paper.
_BASE_: tsrn.yaml
MODEL:
  SR:
    MASK: true
    ALIGN_SIZE: [16, 64]
    LOSS:
      WEIGHTS: {GRADIENT: 0.0001}
OUTPUT_DIR: output/paper/bcsr-ablations/tsrn-original
