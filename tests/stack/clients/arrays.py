"""PyOpenCL's arrays beside NumPy's: maths, a reduction, a scan and random numbers."""

# mypy: disable-error-code="import-not-found,import-untyped"
import numpy as np
import pyopencl as cl
from pyopencl import array, clmath, clrandom

COUNT = 1001


def main() -> None:
    queue = cl.CommandQueue(cl.create_some_context(interactive=False))

    # These are doubles, as is all that NumPy makes by default.
    values = np.linspace(-3, 3, COUNT)
    on_device = array.to_device(queue, values)
    np.testing.assert_allclose(clmath.sin(on_device).get(), np.sin(values), rtol=1e-14)
    np.testing.assert_allclose(array.dot(on_device, on_device).get(), values @ values, rtol=1e-13)

    integers = np.arange(COUNT, dtype=np.int32) % 7
    sums = array.cumsum(array.to_device(queue, integers))
    np.testing.assert_array_equal(sums.get(), np.cumsum(integers))

    # Sorted, uniform numbers lie near a straight line: the Kolmogorov-Smirnov test.
    generator = clrandom.PhiloxGenerator(queue.context, seed=1)
    uniform = generator.uniform(queue, (COUNT,), np.float32).get()
    np.testing.assert_allclose(np.sort(uniform), np.linspace(0, 1, COUNT), atol=0.06)


main()
