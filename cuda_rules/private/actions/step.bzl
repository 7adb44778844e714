"""Runs one of cubinet's Python steps as an action."""

PYTHON_TOOLCHAIN = Label("//cuda_rules:python_toolchain_type")

_MEMORY_MB = 256
_IN_A_WORKER = {"requires-worker-protocol": "json", "supports-workers": "1", "worker-key-mnemonic": "Cubinet"}

# Shows whether Bazel has kept the encoding of the arguments; see `cubinet.build.arguments`.
_SAMPLE = '--flagfile={"sample":"é"}'

def _resources(memory_mb):
    # Bazel ignores `resources:` requirements on these actions, and refuses a closure here. It
    # calls this with the system's name and the number of inputs.
    return {"linux": {"cpu": 1, "memory": memory_mb}}.get

def argument(fields):
    """One word of a step's command line; see `cubinet.build.arguments`.

    Args:
      fields: some of the step's arguments.

    Returns:
      The word. One that many actions share is stored once.
    """
    return "--flagfile=" + json.encode(fields)

def run_step(ctx, step, mnemonic, message, fields, inputs, outputs, shared = [], memory_mb = 0, local = False, isolated = False):
    """Declares the action.

    Args:
      ctx: the context of a rule that has `PYTHON_TOOLCHAIN`.
      step: the module below `cubinet`, such as `build.steps.index`.
      mnemonic: the kind of action, as Bazel's messages and reports name it.
      message: the text for the progress bar.
      fields: the step's arguments.
      inputs: a list or depset of File.
      outputs: a list of File.
      shared: further arguments, from `argument` or `argument_lines`.
      memory_mb: the memory that the action may need.
      local: whether it must not run on a remote worker. Its result is cached all the same.
      isolated: whether it runs the user's code, and so needs Bazel's sandbox and not a worker.
    """
    program = step_program(ctx, step)
    requirements = _IN_A_WORKER if program.serves and not isolated else {}
    ctx.actions.run(
        executable = program.interpreter,
        arguments = program.arguments + [argument(fields | {"step": step}), _SAMPLE] + shared,
        env = program.environment,
        execution_requirements = requirements | {"no-remote-exec": ""} if local else requirements,
        inputs = inputs,
        outputs = outputs,
        tools = program.files,
        mnemonic = mnemonic,
        progress_message = message,
        resource_set = _resources(memory_mb or _MEMORY_MB),
        toolchain = PYTHON_TOOLCHAIN,
    )

def step_program(ctx, step):
    """The program that has a step. Only the steps that pack wheels need libraries.

    Args:
      ctx: the context of a rule that has `PYTHON_TOOLCHAIN`.
      step: the module below `cubinet`.

    Returns:
      struct(interpreter, arguments, environment, files, serves).
    """
    python = ctx.toolchains[PYTHON_TOOLCHAIN]
    return python.pack if step.startswith("pack.") else python.compile

def argument_lines(ctx):
    """Holds arguments that are too long for a command line, as a JSON object in each entry.

    Args:
      ctx: the context of the rule.

    Returns:
      An Args, which Bazel writes to a file.
    """
    lines = ctx.actions.args()
    lines.use_param_file("@%s", use_always = True)
    lines.set_param_file_format("multiline")
    return lines

def paths(files):
    """The paths of a dict's Files, under the same keys."""
    return {name: file.path for name, file in files.items()}
