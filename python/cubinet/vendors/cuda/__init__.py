"""NVIDIA's CUDA."""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from cubinet.vendors import interface
    from cubinet.vendors.cuda import advice, commands, runtime, toolkits, wrapping
    from cubinet.vendors.cuda.graph import pipeline

    _advice: interface.Advice = advice
    _commands: interface.Commands = commands
    _pipeline: interface.Pipeline = pipeline
    _runtime: interface.Runtime = runtime
    _toolkits: interface.Toolkits = toolkits
    _wrapping: interface.Wrapping = wrapping
