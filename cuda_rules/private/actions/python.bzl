"""Runs one of cubinet's Python steps as an action."""

PYTHON_TOOLCHAIN = Label("//cuda_rules:python_toolchain_type")

_MEMORY_MB = {"CudaLink": 512, "CudaWheel": 512}

def _resources(memory_mb):
    # Bazel ignores `resources:` requirements on these actions, and refuses a closure here. It
    # calls this with the system's name and the number of inputs.
    return {"linux": {"cpu": 1, "memory": memory_mb}}.get

def run_step(ctx, step, mnemonic, message, arguments, inputs, outputs, tools = [], lines = None, memory_mb = 0, local = False):
    """Declares the action.

    Args:
      ctx: of a rule that has `PYTHON_TOOLCHAIN`.
      step: the module below `cubinet`, such as `compile.steps.ptx`.
      mnemonic: the action's.
      message: for the progress bar.
      arguments: dicts, or their JSON, which `cubinet.core.action` merges. JSON that many actions
        share is stored once.
      inputs: list or depset of File.
      outputs: list of File.
      tools: the locked parts that the step runs or reads.
      lines: an Args with further arguments, for lists too long for a command line.
      memory_mb: what a compile may need. Such an action also records what it did use.
      local: whether it must not run on a remote worker. Its result is cached all the same.

    Returns:
      That record, or None. It varies from run to run, so no action may read it.
    """
    python = ctx.toolchains[PYTHON_TOOLCHAIN]
    module = "cubinet." + step
    usage = None
    if memory_mb:
        usage = ctx.actions.declare_file(outputs[0].basename + ".usage", sibling = outputs[0])
        arguments, outputs = arguments + [{"usage": usage.path}], outputs + [usage]
    encoded = [item if type(item) == "string" else json.encode(item) for item in arguments]
    ctx.actions.run(
        executable = python.interpreter,
        arguments = python.flags + ["-m", module] + encoded + ([lines] if lines else []),
        env = python.environments[step],
        execution_requirements = {"no-remote-exec": ""} if local else None,
        inputs = inputs,
        outputs = outputs,
        tools = tools + [python.files[step]],
        mnemonic = mnemonic,
        progress_message = message,
        resource_set = _resources(memory_mb or _MEMORY_MB.get(mnemonic, 256)),
        toolchain = PYTHON_TOOLCHAIN,
    )
    return usage

def each_source(listing, files):
    """The argument with which `cubinet.core.folder` repeats a step for a generated folder.

    Args:
      listing: the File that lists the folder's sources, or None for a single source.
      files: the step's Files. Each folder among them has an entry for each source.

    Returns:
      A dict.
    """
    if not listing:
        return {}
    return {"each": {"folders": [file.path for file in files if file.is_directory], "sources": listing.path}}

def argument_lines(ctx):
    """An Args for `run_step`, in which each entry is a JSON object.

    Args:
      ctx: the rule's.

    Returns:
      The Args, which Bazel writes to a file.
    """
    lines = ctx.actions.args()
    lines.use_param_file("@%s", use_always = True)
    lines.set_param_file_format("multiline")
    return lines
