"""Runs PsyNeuLink's functions, mechanisms and compositions compiled, and compares with its own Python."""

import numpy as np

import irpy.llvmlite

irpy.llvmlite.install()

import psyneulink as pnl  # noqa: E402
from psyneulink.core import llvm as pnlvm  # noqa: E402


def function(kind, **parameters):
    def run(compiled):
        values = np.linspace(0.1, 0.9, 5)
        made = kind(default_variable=values, **parameters)
        return pnlvm.execution.FuncExecution(made).execute(values) if compiled else made(values)

    return run


def composition(pathway, inputs):
    def run(compiled):
        nodes = pathway()
        model = pnl.Composition(pathways=[nodes])
        model.run(
            {nodes[0]: inputs},
            execution_mode=pnl.ExecutionMode.LLVMRun if compiled else pnl.ExecutionMode.Python,
        )
        return model.results

    return run


CASES = {
    "Logistic": function(pnl.Logistic, gain=2.0),
    "SoftMax": function(pnl.SoftMax, per_item=False),
    "Tanh": function(pnl.Tanh),
    "noise": function(pnl.GaussianDistort, seed=1),
    "layers": composition(
        lambda: [
            pnl.TransferMechanism(input_shapes=2, integrator_mode=True),
            pnl.RecurrentTransferMechanism(input_shapes=3, function=pnl.Logistic, hetero=-1.0),
            pnl.LCAMechanism(input_shapes=2),
        ],
        [[1.0, 2.0], [0.5, -1.0], [3.0, 0.0]],
    ),
    "decision": composition(
        lambda: [pnl.ProcessingMechanism(), pnl.DDM(function=pnl.DriftDiffusionAnalytical(threshold=2.0))],
        [[0.3], [-1.0]],
    ),
}
for name, run in CASES.items():
    np.testing.assert_allclose(np.ravel(run(True)), np.ravel(run(False)), rtol=1e-7, err_msg=name)
print(f"PsyNeuLink: all {len(CASES)} compiled models give what Python does")
