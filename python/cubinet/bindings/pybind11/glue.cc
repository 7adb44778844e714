// Linked into every pybind11 module, which defines CUBINET_NAMESPACE first.
//
// pybind11 keeps its registry of classes in the interpreter's dictionary, shared by all modules,
// and refuses a class that another variant has bound. Each variant gets a dictionary of its own.

extern "C" {

void* __real_PyInterpreterState_GetDict(void* interpreter);
void* PyDict_GetItemString(void* dict, const char* key);
int PyDict_SetItemString(void* dict, const char* key, void* value);
void* PyDict_New();
void Py_DecRef(void* object);

void* __wrap_PyInterpreterState_GetDict(void* interpreter) {
  void* shared = __real_PyInterpreterState_GetDict(interpreter);
  if (!shared) return nullptr;
  if (void* own = PyDict_GetItemString(shared, CUBINET_NAMESPACE)) return own;
  void* own = PyDict_New();
  const bool stored = own && PyDict_SetItemString(shared, CUBINET_NAMESPACE, own) == 0;
  Py_DecRef(own);
  return stored ? own : nullptr;
}
}
