"""The program that `bazel run` starts for a `kernel_wheels` target."""

load(":script.bzl", "step_script")

def deliver_script(ctx, wheels):
    """Writes it.

    Args:
      ctx: of `kernel_wheels`.
      wheels: their folders.

    Returns:
      The script, and its runfiles.
    """
    arguments = [wheel.short_path for wheel in wheels] + ["--"]
    return step_script(ctx, "pack.steps.deliver", arguments, depset(wheels))
