"""What a profile's memory is for, which `memory_profile` and `memory_viewer` store.

uses          what each framework tells of its allocations
torch_uses    PyTorch's, by when each is made and freed
torch_model   the size of a PyTorch model and its optimizer, which were allocated before the recording
torch_shapes  the shapes of PyTorch's allocations
xla_uses      TensorFlow's allocations and XLA's buffers, by their names; and the arguments that could be donated
growth        memory that grows from step to step
"""
