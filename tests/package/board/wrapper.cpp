// graflow.hpp with no heap, exceptions or RTTI.
#include "ball.h"
#include "graflow.hpp"

static graflow::Result<float> score(const float *point) {
    static ball_memory memory;
    auto session = graflow::Session::start(ball_start, memory);
    GRAFLOW_TRY(session);
    auto scores = session->run({graflow::Tensor(point, {1, 3})});
    GRAFLOW_TRY(scores);
    return scores->as<float>().value()[1];
}

extern "C" float score_in_cpp(const float *point) {
    auto inside = score(point);
    return inside ? *inside : -1;
}
