"""cubinet, ninja + nvcc, sccache and ccache, side by side. docs/performance.md has the method."""
