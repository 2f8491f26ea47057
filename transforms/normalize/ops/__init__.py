"""Which op each event belongs to, what the op does, and what it costs.

framework_ops   `Ops`: each event's op as the user knows it, such as `dense/MatMul` or `aten::mm`
attribution     reports the kernels that have no such op
activity        each event's `Activity`: compute, copy, collective, input and so on
offload         what a framework finds of an optimizer on the CPU
xla_ops         `XlaOps`: the XLA instructions that ran, with their FLOPs and bytes
programs        the XLA programs that a file embeds
stacks          the Python stack behind an instruction
xla_transfers   which instructions move data
halves          pairs the start and the done of asynchronous instructions
graph_ops       FLOPs of TensorFlow's matrix ops, where there is no XLA
costs, work     sums of costs, by op and by any group of events
"""
