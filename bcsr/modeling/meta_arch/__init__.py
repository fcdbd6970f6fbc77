"""Whole models, registered in detectron2's `META_ARCH_REGISTRY`."""
