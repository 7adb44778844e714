"""One unit in one variant: what its compile actions share."""

load("//cuda_rules/private:providers.bzl", "GencodesInfo")
load("//cuda_rules/private:selection.bzl", "supported_gencodes")
load(":environment.bzl", "CUDA_TOOLCHAIN")
load(":python.bzl", "each_source", "run_step")

# Enough for a source with CUB or torch headers. CUTLASS kernels need the `memory_mb` attribute.
_MEMORY_MB = {"cubin": 512, "fatbin": 0, "front": 1024, "host": 1024, "ptx": 1024}

def new_job(ctx, unit, variant, gencodes):
    """Bundles the arguments that do not change from step to step.

    Args:
      ctx: the rule's.
      unit: from `scan`.
      variant: struct(name, params).
      gencodes: what the target is compiled for.

    Returns:
      The job, for `output` and `run_job`. Its `records` collect the files that reports read.
    """
    arguments = {"params": variant.params}
    holding = [name for name, targets in unit.arch_defines if supported_gencodes(ctx, targets, gencodes)]
    if holding:
        arguments["arch_defines"] = holding
    info = ctx.attr._archs[GencodesInfo]
    if info.has_rare_arch:
        arguments["build_archs"] = ["compute_" + gencode.source for gencode in info.gencodes]
    gencodes = supported_gencodes(ctx, unit.supports, gencodes)
    if ctx.attr.true_arch_list:
        arguments["arch_list"] = sorted({"compute_" + g.source: None for g in gencodes})
    return struct(
        unit = unit,
        gencodes = gencodes,
        folder = "_cubinet/%s/variants/%s/%s/" % (ctx.label.name, variant.name, unit.path),
        title = unit.path + (" " + variant.name if variant.params else ""),
        arguments = [unit.arguments, json.encode(arguments)],
        records = [],
    )

def output(ctx, job, name):
    """Declares a file in the job's own folder; for a generated folder of sources, a folder of them."""
    declare = ctx.actions.declare_directory if job.unit.listing else ctx.actions.declare_file
    return declare(job.folder + name)

def run_job(ctx, job, step, mnemonic, what, arguments, inputs, outputs, environment = None, tree = None):
    """Declares one of the job's actions.

    Args:
      ctx: the rule's.
      job: from `new_job`.
      step: the module in `cubinet.compile.steps`.
      mnemonic: the action's.
      what: the gencode or pass, for the progress bar.
      arguments: the step's own.
      inputs: list of File.
      outputs: list of File.
      environment: for a step that reads the source. Without it the action depends on no source
        or header, so an edit that leaves its inputs unchanged stops before it.
      tree: the scanned files that such a step gets, if not all of them.
    """
    toolchain = ctx.toolchains[CUDA_TOOLCHAIN]
    if environment:
        tree = tree or job.unit.tree
        arguments = arguments | {"tree": tree.path}
        inputs = inputs + [tree]
    if job.unit.listing:
        arguments = arguments | each_source(job.unit.listing, inputs + outputs)
        inputs = inputs + [job.unit.listing]
    usage = run_step(
        ctx,
        step = "compile.steps." + step,
        mnemonic = mnemonic,
        message = "Compiling %s [%s]" % (job.title, what),
        arguments = (environment.arguments if environment else [toolchain.arguments]) +
                    job.arguments + [arguments],
        inputs = inputs,
        outputs = outputs,
        tools = environment.tools if environment else toolchain.roots,
        memory_mb = _MEMORY_MB[step] and (ctx.attr.memory_mb or _MEMORY_MB[step]),
    )
    if usage:
        job.records.append(usage)
