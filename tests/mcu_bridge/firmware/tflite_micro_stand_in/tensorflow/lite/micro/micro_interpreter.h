/*
 * What the adapter uses of TensorFlow Lite Micro. Its network is that of tests.web.dashboard.write_loudness_model.
 * As with the real one, Invoke reuses the input's memory, and a model's state lasts until Reset.
 */

#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>

enum TfLiteStatus { kTfLiteOk, kTfLiteError };
enum TfLiteType { kTfLiteFloat32 = 1, kTfLiteUInt8 = 3, kTfLiteBool = 6, kTfLiteInt16 = 7, kTfLiteInt8 = 9 };

struct TfLiteTensor {
    struct {
        float scale;
        int32_t zero_point;
    } params;
    union {
        void *data;
        float *f;
        int8_t *int8;
    } data;
    size_t bytes;
    TfLiteType type;
};

namespace tflite {

class MicroInterpreter {
public:
    explicit MicroInterpreter(TfLiteType type)
    {
        bool is_float = type == kTfLiteFloat32;
        size_t size = is_float ? 4 : 1;
        input_ = {{is_float ? 0 : 1.25f, is_float ? 0 : 20}, {arena_}, FEATURES * size, type};
        output_ = {{is_float ? 0 : 0.25f, is_float ? 0 : -30}, {arena_ + FEATURES}, CLASSES * size, type};
    }

    size_t inputs_size() const { return 1; }
    size_t outputs_size() const { return 1; }
    TfLiteTensor *input(size_t index) { return index ? nullptr : &input_; }
    TfLiteTensor *output(size_t index) { return index ? nullptr : &output_; }

    TfLiteStatus Reset()
    {
        sum_ = 0;
        return kTfLiteOk;
    }

    TfLiteStatus Invoke()
    {
        bool is_float = input_.type == kTfLiteFloat32;
        auto &params = input_.params;
        for (size_t i = 0; i < FEATURES; i++)
            sum_ += is_float ? input_.data.f[i] : (input_.data.int8[i] - params.zero_point) * params.scale;
        memset(input_.data.data, 0x55, input_.bytes);
        const float logits[CLASSES] = {0, -10, 18 + 3 * sum_ / FEATURES};
        for (size_t i = 0; i < CLASSES; i++) {
            if (is_float) {
                output_.data.f[i] = logits[i];
                continue;
            }
            long steps = std::lround(logits[i] / output_.params.scale) + output_.params.zero_point;
            output_.data.int8[i] = (int8_t)std::min(127L, std::max(-128L, steps));
        }
        return kTfLiteOk;
    }

private:
    static constexpr size_t FEATURES = 49 * 13, CLASSES = 3;
    float arena_[FEATURES + CLASSES] = {}, sum_ = 0;
    TfLiteTensor input_, output_;
};

} // namespace tflite
