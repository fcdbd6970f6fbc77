# No restoration. Run it with --eval-only.
_BASE_: tsrn.yaml
MODEL:
  SR:
    NAME: Bicubic
OUTPUT_DIR: output/paper/bcsr-ablations/bicubic
