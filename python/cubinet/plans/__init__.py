"""A bounded cache of kernel workspaces that is safe under threads, streams and CUDA graphs."""

from cubinet.plans.cache import PlanCache

__all__ = ["PlanCache"]
