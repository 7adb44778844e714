"""The rules in which `cubinet wrap` states a build's compile commands. Only it writes such targets.

A target's files are its object, its warnings, and the list of the files that the compilers read.
"""

load("@cubinet_toolchains//:graph.plans.bzl", "plan_source")
load("@cubinet_toolchains//:graph.values.bzl", "Plan", "Stage", "Toolkit")
load("//cuda_rules/private/actions:job.bzl", "SOLE_VARIANT", "new_job")
load("//cuda_rules/private/actions:step.bzl", "PYTHON_TOOLCHAIN", "argument", "step_program")

_HOST = Stage("build.steps.object", "CudaHost", {"object": "o"}, 1024, True)

_ATTRS = {
    "header_arguments": attr.string(doc = "As JSON, the further arguments of the steps that read headers."),
    "header_files": attr.label_list(doc = "The files and folders that those name.", allow_files = True),
    "memory_mb": attr.int(doc = "The megabytes that one compile needs, if that is more than usual."),
    "scanned": attr.label(doc = "The source with the headers that it reaches.", allow_single_file = True),
    "tool_arguments": attr.string(doc = "As JSON, the arguments that tell every step of the compilers."),
    "tool_files": attr.label_list(doc = "The files and folders that those name.", allow_files = True),
    "unit": attr.string(doc = "The fields of a `cubinet.core.recipe.Unit`, as JSON."),
}

def _job(ctx, plan, values, passes):
    """A job whose passes also write `log` and `reads`. `passes` gets their outputs, by name."""
    tools = struct(arguments = [argument(json.decode(ctx.attr.tool_arguments))], roots = ctx.files.tool_files)
    headers = struct(
        arguments = tools.arguments + [argument(json.decode(ctx.attr.header_arguments))],
        roots = tools.roots + ctx.files.header_files,
    )
    arguments = (argument({"unit": json.decode(ctx.attr.unit)}), argument(values))
    unit = struct(arguments = arguments, listing = None, plan = plan, scanned = ctx.file.scanned)
    target = struct(ctx = ctx, toolchain = struct(environment = tools))
    job = new_job(target, unit, SOLE_VARIANT, {"": headers}, [])

    def run(stage, name, inputs, values = {}, gencode = "", python = ""):
        if stage.reads_headers:
            stage = Stage(stage.step, stage.mnemonic, stage.outputs | {"log": "log", "reads": "d"}, stage.memory_mb, True)
        passes[name] = job.run(stage, name, inputs, values, gencode, python)
        return passes[name]

    return struct(alias = job.alias, plan = plan, pythons = [""], run = run, scanned = job.scanned, shows_warnings = False)

def _host_impl(ctx):
    plan = Plan(json.decode(ctx.attr.unit)["source"], False, False, (), (), ())
    outputs = _job(ctx, plan, {}, {}).run(_HOST, "host", {"sources": ctx.file.scanned})
    return [DefaultInfo(files = depset(outputs.values()))]

host_object = rule(
    doc = "One command of the host compiler.",
    implementation = _host_impl,
    attrs = _ATTRS,
    toolchains = [PYTHON_TOOLCHAIN],
)

prepared = rule(
    doc = "What every compile needs first. Bazel gets it ready while the wrapped build starts.",
    implementation = lambda ctx: [DefaultInfo(files = depset(step_program(ctx, _HOST.step).files))],
    toolchains = [PYTHON_TOOLCHAIN],
)

def _vendor_impl(ctx, pipeline):
    toolchain, passes = json.decode(ctx.attr.tool_arguments)["toolchain"], {}
    gencodes = {gencode: ctx.attr.gencodes[gencode] for gencode in sorted(ctx.attr.gencodes, key = pipeline.order)}
    asked = pipeline.ask(gencodes, Toolkit(toolchain["version"], toolchain["archs"]))
    plan, values = plan_source(pipeline, asked, asked.choices, json.decode(ctx.attr.unit))

    # The first set has every image, and no wheel asks for another.
    plan = Plan(plan.path, plan.has_device_code, False, plan.supports, plan.choices, plan.sets[:1])
    job = _job(ctx, plan, values, passes)
    compiled = pipeline.compile_source(job)
    if not plan.has_device_code:
        return [DefaultInfo(files = depset(passes["host"].values()))]
    inputs = {
        "fatbin": compiled.fatbins[0][1],
        "host": compiled.objects[0][1],
        "lists": {name: made["reads"] for name, made in passes.items() if "reads" in made},
        "logs": {name: made["log"] for name, made in passes.items() if "log" in made},
    }
    outputs = job.run(pipeline.OBJECT, "object", inputs, {"made_from": gencodes})
    return [DefaultInfo(files = depset(outputs.values()))]

def object_rule(vendor):
    """Makes the rule for a vendor."""
    return rule(
        doc = "One command of the vendor's compiler.",
        implementation = lambda ctx: _vendor_impl(ctx, vendor.pipeline),
        attrs = _ATTRS | {"gencodes": attr.string_dict(doc = "Each gencode, with that of its source.")},
        toolchains = [PYTHON_TOOLCHAIN],
    )
