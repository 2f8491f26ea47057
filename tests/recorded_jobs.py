"""Small real jobs that use the recorder: `python recorded_jobs.py JOB FOLDER [RANK PORT]`."""

import os
import signal
import sys
import time

from podlake_recorder import Recorder

SOON = {"first": 14, "steps": 4, "every": None}


def ddp(to, rank, port):
    """Rank 1 is late in every step. It alone gets a signal, which records both."""
    import torch
    import torch.distributed as dist

    torch.set_num_threads(1)
    dist.init_process_group("gloo", store=dist.FileStore(f"{to}.store", 2), rank=rank, world_size=2)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 64))
    optimizer = torch.optim.Adam(model.parameters())
    recorder = Recorder(to, first=None, steps=4, on_signal=signal.SIGUSR2, poll_s=0.5, memory=True)
    for step in range(70):
        time.sleep(0.1 * rank)
        model(torch.randn(8, 64)).sum().backward()
        optimizer.step()
        optimizer.zero_grad()
        if (rank, step) == (1, 6):
            os.kill(os.getpid(), signal.SIGUSR2)
        recorder.step()
    dist.destroy_process_group()


def jax_pod(to, rank, port):
    """Rank 1 is late in every step."""
    import jax
    import numpy as np

    address = f"127.0.0.1:{port}"
    jax.distributed.initialize(
        address, 2, rank, coordinator_bind_address=address, cluster_detection_method="deactivate"
    )
    mesh = jax.sharding.Mesh(np.array(jax.devices()), ("data",))
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("data"))
    batch = jax.make_array_from_process_local_data(sharding, np.ones((8, 64), np.float32))
    train = jax.jit(lambda w, x: w - 1e-3 * jax.grad(lambda w: jax.numpy.tanh(x @ w).sum())(w))
    weights, recorder = np.ones((64, 64), np.float32), Recorder(to, **SOON)
    for _ in range(20):
        time.sleep(0.1 * rank)
        weights = jax.block_until_ready(train(weights, batch))
        recorder.step()


def _slow_samples():
    import torch

    class Samples(torch.utils.data.Dataset):
        def __len__(self):
            return 80

        def __getitem__(self, index):
            time.sleep(0.03)
            return {"x": torch.randn(64)}

    return Samples()


def transformers(to):
    """It waits for input, and saves a checkpoint among the recorded steps."""
    import torch
    from transformers import Trainer, TrainingArguments

    from podlake_recorder.transformers import RecorderCallback

    class Model(torch.nn.Linear):
        def forward(self, x):
            return {"loss": super().forward(x).sum()}

    torch.set_num_threads(1)
    sizes = {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 2, "num_train_epochs": 1}
    arguments = TrainingArguments(f"{to}.out", use_cpu=True, save_steps=16, report_to=[], **sizes)
    Trainer(Model(64, 1), arguments, train_dataset=_slow_samples(), callbacks=[RecorderCallback(to, **SOON)]).train()


def lightning(to):
    """It waits for input."""
    import lightning
    import torch

    from podlake_recorder.lightning import RecorderCallback

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(64, 1)

        def training_step(self, batch):
            return self.layer(batch["x"]).sum()

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters())

    torch.set_num_threads(1)
    options = {"max_epochs": 1, "accumulate_grad_batches": 2, "logger": False, "default_root_dir": f"{to}.out"}
    trainer = lightning.Trainer(accelerator="cpu", callbacks=[RecorderCallback(to, **SOON)], **options)
    trainer.fit(Model(), torch.utils.data.DataLoader(_slow_samples(), batch_size=2))


def keras(to):
    """It saves its weights after every step, slowly. The backend is the end of the folder's name."""
    os.environ["KERAS_BACKEND"] = to.rpartition("-")[2]
    import keras
    import numpy as np

    from podlake_recorder.keras import RecorderCallback

    def save(*_, **__):
        with callback.recorder.checkpoint():
            time.sleep(0.1)

    model = keras.Sequential([keras.Input((64,)), keras.layers.Dense(1)])
    model.compile("sgd", "mse")
    callback = RecorderCallback(to, **SOON)
    saver = keras.callbacks.LambdaCallback(on_train_batch_begin=save)
    model.fit(
        np.ones((80, 64), "float32"), np.ones(80, "float32"), batch_size=4, callbacks=[callback, saver], verbose=0
    )


if __name__ == "__main__":
    globals()[sys.argv[1]](sys.argv[2], *map(int, sys.argv[3:]))
