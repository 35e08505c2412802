// Four models from PyTorch, each through one export call and one compile, match it from C++.

#include <cmath>
#include <string>
#include <vector>

#include "check.h"
#include "dgl_rgcn.h"
#include "minkunet.h"
#include "pyg_gat.h"
#include "spconv_unet.h"

// The exporter saves its arrays in the order and the dtypes of the model's ports.
struct Arrays {
    graflow_loaded *file;
    std::vector<graflow_tensor> tensors;

    explicit Arrays(const std::string &name) {
        size_t count;
        const std::string path = "tests/data/exported/" + name;
        OK(graflow_arrays_read_file(path.c_str(), GRAFLOW_READ_ARRAYS, &file, &count, &error));
        tensors.resize(count);
        for (size_t at = 0; at < count; at++) {
            OK(graflow_arrays_get(file, at, nullptr, &tensors[at], &error));
        }
    }
    ~Arrays() { graflow_loaded_free(file); }
};

// The first output of each lies on the input's rows, so it has PyTorch's order.
template <class Memory>
static void check(const std::string &model,
                  graflow_status (*start)(Memory *, graflow_session **, graflow_error *)) {
    static Memory memory;
    graflow_session *session;
    OK(start(&memory, &session, &error));
    for (const std::string &frame : {model, model + ".larger"}) {
        const Arrays inputs(frame + ".inputs.npz"), outputs(frame + ".outputs.npz");
        graflow_tensor y, expected = outputs.tensors[0];
        OK(graflow_session_run(session, nullptr, inputs.tensors.data(), inputs.tensors.size(),
                               &error));
        OK(graflow_session_output(session, 0, &y, &error));
        CHECK(y.rank == 2 && y.shape[0] == expected.shape[0] && y.shape[1] == expected.shape[1]);
        const float *ours = static_cast<const float *>(y.data);
        const float *theirs = static_cast<const float *>(expected.data);
        for (size_t at = 0; at < y.shape[0] * y.shape[1]; at++) {
            CHECK(std::fabs(ours[at] - theirs[at]) <= 2e-4f * (1 + std::fabs(theirs[at])));
        }
    }
}

int main() {
    check("pyg_gat", pyg_gat_start);
    check("dgl_rgcn", dgl_rgcn_start);
    check("minkunet", minkunet_start);
    check("spconv_unet", spconv_unet_start);
}
