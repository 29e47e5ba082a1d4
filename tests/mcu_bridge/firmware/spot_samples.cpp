// The spotter as a C++ application uses it. Reads blocks, each after its count of samples; prints the detections.
// A count of 0 starts it again.

#include <cstdio>
#include <vector>

#include "kws_spotter.h"

int main()
{
    kws_spotter_start();
    for (uint32_t count; std::fread(&count, sizeof count, 1, stdin);) {
        std::vector<int16_t> block(count);
        if (count)
            kws_spotter_feed(block.data(), std::fread(block.data(), sizeof(int16_t), count, stdin));
        else
            kws_spotter_start();
        for (kws_detection heard; kws_spotter_take(&heard);)
            std::printf("%llu %u %f %s\n", (unsigned long long)heard.position, heard.index, heard.score, heard.label);
    }
}
