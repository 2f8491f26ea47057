// Finds the telling part of a kernel's name, where that is a C++ signature.

// Kernels that only run the function which is their template's argument.
const LAUNCHER = /elementwise_kernel|^(reduce_|multi_tensor_apply_|device_)?kernel(_entry)?\d?$|^Eigen\w*Kernel$/i;
// Arguments that say nothing of the work: types of numbers, and PyTorch's and Eigen's wrappers.
const PLUMBING = new RegExp(
  "^(const|unsigned|signed|char|short|int|long|float|double|bool|void|true|false|decltype|(__nv_|__)?(b?float\\d+|half)\\w*" +
    "|array|OpaqueType|gpu_\\w*kernel\\w*|[AB]?(Un|Bin)aryFunctor|ReduceOp|func_wrapper_t|TensorList\\w*Metadata" +
    "|\\w*OffsetCalculator|(Load|Store)With\\w*Cast|Tensor(Evaluator|AssignOp|Map|Cwise\\w+)?|MakePointer|GpuDevice)$",
  "i",
);

/** @param {string} name */
export const isSignature = (name) => /^void |^[\w:]+<.*\)$|^[\w:]+\(.*(\*|::).*\)$/s.test(name);

/**
 * Removes what a pattern matches until nothing does, and so nested brackets from the inside out.
 * @param {string} text
 * @param {RegExp} pattern
 * @returns {string}
 */
function peeled(text, pattern) {
  for (let before = ""; before !== text;) [before, text] = [text, text.replace(pattern, "")];
  return text;
}

/**
 * Gives a signature's function and its template's arguments, without namespaces and parameters. Of a mere launcher, what
 * it runs comes first: `sqrt_kernel_cuda in vectorized_elementwise_kernel`.
 * @param {string} signature
 * @returns {[name: string, rest: string]}
 */
export function gist(signature) {
  const bare = peeled(signature.replaceAll("(anonymous namespace)::", ""), /\([^()]*\)/g)
    .replace(/::(\{[^{}]*\}|operator\b( const)?)/g, "")
    .replace(/\b\w+::/g, "");
  const name =
    peeled(bare, /<[^<>]*>/g)
      .trim()
      .split(" ")
      .findLast(Boolean) ?? signature;
  const rest = bare.slice(bare.search(new RegExp(`(?<!\\w)${name.replace(/\W/g, ".")}(?!\\w)`)) + name.length).trim();
  const work = LAUNCHER.test(name) && rest.match(/\b[a-z_]\w+/gi)?.find((word) => !PLUMBING.test(word));
  return work ? [work, ` in ${name}`] : [name, rest];
}
