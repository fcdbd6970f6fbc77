"""Images and pages as (h, w, 3) uint8 RGB arrays."""
