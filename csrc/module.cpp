// Makes the library importable as bcsr._C. Importing it registers the operators with torch.
#include <Python.h>
#include <torch/version.h>

#ifdef BCSR_WITH_CUDA
constexpr const char* kDevices = "cpu cuda";
#else
constexpr const char* kDevices = "cpu";
#endif

PyMODINIT_FUNC PyInit__C() {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_C", nullptr, -1};
  PyObject* module = PyModule_Create(&definition);
  if (module != nullptr &&
      (PyModule_AddStringConstant(module, "torch_version", TORCH_VERSION) < 0 ||
       PyModule_AddStringConstant(module, "devices", kDevices) < 0)) {
    Py_CLEAR(module);
  }
  return module;
}
