/*
 * ESP-IDF's I2S receiver, with a 24-bit microphone in the left slot on the sketches' pins. Finished DMA buffers wait in
 * a queue one shorter than their number. When that is full, the interrupt drops the oldest and says so.
 */

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <vector>

#include "driver/i2s_std.h"
#include "room.h"

struct i2s_channel_obj_t {
    enum { FREE, REGISTERED, READY, RUNNING } state;
    i2s_chan_config_t config;
    i2s_event_callbacks_t callbacks;
    void *user_data;
    bool is_wired;
    std::vector<int32_t> filling;
    std::deque<std::vector<int32_t>> queue;
    std::vector<uint8_t> being_read;
};

static i2s_channel_obj_t receiver;

esp_err_t i2s_new_channel(const i2s_chan_config_t *config, i2s_chan_handle_t *, i2s_chan_handle_t *rx)
{
    if (config->dma_desc_num < 2 || !rx)
        return ESP_ERR_INVALID_ARG;
    if (receiver.state != receiver.FREE)
        return ESP_ERR_NOT_FOUND;
    receiver.state = receiver.REGISTERED;
    receiver.config = *config;
    receiver.config.dma_frame_num = std::min(config->dma_frame_num, 4092u / 4);
    *rx = &receiver;
    return ESP_OK;
}

esp_err_t i2s_del_channel(i2s_chan_handle_t handle)
{
    if (handle->state == handle->RUNNING)
        return ESP_ERR_INVALID_STATE;
    *handle = {};
    return ESP_OK;
}

esp_err_t i2s_channel_init_std_mode(i2s_chan_handle_t handle, const i2s_std_config_t *config)
{
    auto &pins = config->gpio_cfg;
    auto &slot = config->slot_cfg;
    if (handle->state != handle->REGISTERED)
        return ESP_ERR_INVALID_STATE;
    handle->state = handle->READY;
    handle->is_wired = handle->config.role == I2S_ROLE_MASTER && config->clk_cfg.sample_rate_hz == 16000 &&
                       pins.bclk == 18 && pins.ws == 5 && pins.din == 4 && pins.mclk == I2S_GPIO_UNUSED &&
                       pins.dout == I2S_GPIO_UNUSED && slot.data_bit_width == I2S_DATA_BIT_WIDTH_32BIT &&
                       slot.slot_mode == I2S_SLOT_MODE_MONO && slot.slot_mask == I2S_STD_SLOT_LEFT;
    return ESP_OK;
}

esp_err_t i2s_channel_register_event_callback(i2s_chan_handle_t handle, const i2s_event_callbacks_t *callbacks,
                                              void *user_data)
{
    if (handle->state == handle->RUNNING)
        return ESP_ERR_INVALID_STATE;
    handle->callbacks = *callbacks;
    handle->user_data = user_data;
    return ESP_OK;
}

esp_err_t i2s_channel_enable(i2s_chan_handle_t handle)
{
    if (handle->state != handle->READY)
        return ESP_ERR_INVALID_STATE;
    handle->state = handle->RUNNING;
    return ESP_OK;
}

/* What came before a timeout is delivered with the error. */
esp_err_t i2s_channel_read(i2s_chan_handle_t handle, void *dest, size_t size, size_t *bytes_read, uint32_t)
{
    *bytes_read = 0;
    if (handle->state != handle->RUNNING)
        return ESP_ERR_INVALID_STATE;
    auto &rest = handle->being_read;
    while (*bytes_read < size) {
        if (rest.empty()) {
            if (handle->queue.empty())
                return ESP_ERR_TIMEOUT;
            auto &next = handle->queue.front();
            rest.assign((const uint8_t *)next.data(), (const uint8_t *)(next.data() + next.size()));
            handle->queue.pop_front();
        }
        size_t piece = std::min(size - *bytes_read, rest.size());
        memcpy((uint8_t *)dest + *bytes_read, rest.data(), piece);
        rest.erase(rest.begin(), rest.begin() + piece);
        *bytes_read += piece;
    }
    return ESP_OK;
}

void microphone_tick()
{
    if (receiver.state != receiver.RUNNING)
        return;
    double sample = hear();
    receiver.filling.push_back(receiver.is_wired ? (int32_t)std::lround(sample * (1 << 23)) * 256 : 0);
    if (receiver.filling.size() < receiver.config.dma_frame_num)
        return;
    i2s_event_data_t event = {receiver.filling.size() * sizeof(int32_t)};
    if (receiver.queue.size() == receiver.config.dma_desc_num - 1) {
        receiver.queue.pop_front();
        if (receiver.callbacks.on_recv_q_ovf)
            receiver.callbacks.on_recv_q_ovf(&receiver, &event, receiver.user_data);
    }
    receiver.queue.push_back(std::move(receiver.filling));
    receiver.filling.clear();
}
