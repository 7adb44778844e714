"""Makes Bazel's actions of what a vendor's pipeline asks for one source in one variant."""

load("@cubinet_toolchains//:graph.values.bzl", "Job")
load(":step.bzl", "argument", "paths", "run_step")

SOLE_VARIANT = struct(name = "default", params = {})

def new_job(target, unit, variant, environments, records):
    """A `Job` of `cubinet.graph.values`.

    Args:
      target: from `new_target`.
      unit: from `scan`.
      variant: struct(name, params).
      environments: from `compile_environment`, for each Python version that needs a host pass of
        its own, and under "" for all other passes.
      records: a list, to which each compile adds the file that reports read.

    Returns:
      The job.
    """
    ctx = target.ctx
    folder = "_cubinet/%s/variants/%s/%s/" % (ctx.label.name, variant.name, unit.plan.path)
    title = unit.plan.path + (" " + variant.name if variant.params else "")
    shared = list(unit.arguments) + ([argument({"params": variant.params})] if variant.params else [])

    # Of a generated folder of sources, each output is a folder with an entry for each.
    declare = ctx.actions.declare_directory if unit.listing else ctx.actions.declare_file

    def run(stage, name, inputs, values = {}, gencode = "", python = ""):
        outputs = {kind: declare(folder + name + "." + end) for kind, end in stage.outputs.items()}
        read, written, fields = [], outputs.values(), paths(outputs) | values
        for kind, item in inputs.items():
            read += item.values() if type(item) == "dict" else [item]
            fields[kind] = paths(item) if type(item) == "dict" else item.path
        if unit.listing:
            fields["each"] = {"folders": [file.path for file in read + written], "listing": unit.listing.path}
            read.append(unit.listing)
        if stage.memory_mb:
            # It differs from run to run, so no action may read it.
            written.append(ctx.actions.declare_file(folder + name + ".record"))
            fields["record"] = written[-1].path
            records.append(written[-1])
        fields["subject"] = [unit.plan.path, variant.name, gencode, name]
        environment = environments[python] if stage.reads_headers else target.toolchain.environment
        run_step(
            ctx,
            step = stage.step,
            mnemonic = stage.mnemonic,
            message = "Compiling %s [%s]" % (title, name),
            fields = fields,
            shared = environment.arguments + shared,
            inputs = read + environment.roots,
            outputs = written,
            memory_mb = stage.memory_mb and (ctx.attr.memory_mb or stage.memory_mb),
        )
        return outputs

    def alias(file, name):
        link = declare(folder + name)
        ctx.actions.symlink(output = link, target_file = file)
        return link

    return Job(unit.plan, unit.scanned, [python for python in environments if python] or [""], run, alias, True)
