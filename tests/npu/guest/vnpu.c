// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0
/*
 * Plays a vendor's NPU driver: a queue of its own, an interrupt, runtime PM and a clock, and no
 * tracepoint. A timer is its hardware. It has a slow path, a timeout and a slow resume to be found.
 */
#include <linux/clk-provider.h>
#include <linux/clk.h>
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/platform_device.h>
#include <linux/pm_runtime.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "vnpu.h"

#define FULL_HZ 800000000
#define SAFE_HZ 400000000
#define BOUNCE_MS 60
#define FIRMWARE_MS 120
#define TIMEOUT_MS 250
/* Longer than any test, so that only VNPU_SUSPEND and the last close suspend it. */
#define AUTOSUSPEND_MS 600000

struct vnpu {
	struct device *dev;
	struct miscdevice misc;
	struct clk_hw clock_hw;
	struct clk *clock;
	unsigned long hz;
	int irq;
	struct hrtimer hardware;
	struct delayed_work watchdog;
	spinlock_t lock;	/* for the queue and its jobs */
	struct list_head queue; /* the first is on the hardware */
	u32 jobs;
	u64 resume_ns;
};

/* One for each open file. */
struct vnpu_job {
	struct vnpu *npu;
	struct mutex busy; /* one ioctl at a time */
	struct list_head link;
	wait_queue_head_t wait;
	struct vnpu_submit request;
	struct vnpu_result result;
	u32 number;
	int status;
	bool submitted;
	bool done;
};

static struct vnpu_job *vnpu_current_job(struct vnpu *npu)
{
	return list_first_entry_or_null(&npu->queue, struct vnpu_job, link);
}

static void vnpu_start_job(struct vnpu *npu)
{
	struct vnpu_job *job = vnpu_current_job(npu);

	if (!job || job->request.flags & VNPU_HANG)
		return;
	job->result.hz = npu->hz;
	/* Only then, so that a busy host makes no timeout of its own. */
	if (job->request.flags & VNPU_LOSE_IRQ)
		schedule_delayed_work(&npu->watchdog, msecs_to_jiffies(TIMEOUT_MS));
	else
		hrtimer_start(&npu->hardware,
			      div_u64((u64)job->request.cycles * NSEC_PER_SEC, npu->hz),
			      HRTIMER_MODE_REL_HARD);
}

static noinline void vnpu_finish_job(struct vnpu *npu, int status)
{
	struct vnpu_job *job;
	unsigned long flags;

	spin_lock_irqsave(&npu->lock, flags);
	job = vnpu_current_job(npu);
	if (job) {
		list_del_init(&job->link);
		job->status = status;
		WRITE_ONCE(job->done, true);
		wake_up(&job->wait);
		vnpu_start_job(npu);
	}
	spin_unlock_irqrestore(&npu->lock, flags);
}

static enum hrtimer_restart vnpu_raise_irq(struct hrtimer *hardware)
{
	generic_handle_irq(container_of(hardware, struct vnpu, hardware)->irq);
	return HRTIMER_NORESTART;
}

static irqreturn_t vnpu_irq_thread(int irq, void *npu)
{
	vnpu_finish_job(npu, 0);
	return IRQ_HANDLED;
}

static irqreturn_t vnpu_irq(int irq, void *data)
{
	struct vnpu *npu = data;
	struct vnpu_job *job;
	bool threaded;

	spin_lock(&npu->lock);
	job = vnpu_current_job(npu);
	if (job)
		job->result.irq_at_ns = ktime_get_boottime_ns();
	threaded = job && job->request.flags & VNPU_THREADED;
	spin_unlock(&npu->lock);
	if (threaded)
		return IRQ_WAKE_THREAD;
	vnpu_finish_job(npu, 0);
	return IRQ_HANDLED;
}

static void vnpu_time_out(struct work_struct *work)
{
	struct vnpu *npu = container_of(work, struct vnpu, watchdog.work);
	struct vnpu_job *job;
	u32 number = 0;

	spin_lock_irq(&npu->lock);
	job = vnpu_current_job(npu);
	if (job) {
		job->result.timeout_at_ns = ktime_get_boottime_ns();
		number = job->number;
	}
	spin_unlock_irq(&npu->lock);
	dev_err(npu->dev, "job %u timed out after %d ms, resetting\n", number, TIMEOUT_MS);
	clk_set_rate(npu->clock, SAFE_HZ);
	vnpu_finish_job(npu, -ETIMEDOUT);
}

static noinline void vnpu_bounce_input(struct vnpu_job *job)
{
	u64 start = ktime_get_boottime_ns();

	do {
		cpu_relax();
		job->result.bounce_ns = ktime_get_boottime_ns() - start;
	} while (job->result.bounce_ns < BOUNCE_MS * NSEC_PER_MSEC);
}

static noinline void vnpu_map_input(struct vnpu_job *job)
{
	if (!IS_ALIGNED(job->request.input, VNPU_ALIGNMENT))
		vnpu_bounce_input(job);
	/* No tail call, so that the two nest. */
	barrier();
}

static noinline int vnpu_submit(struct vnpu_job *job, const void __user *request)
{
	struct vnpu *npu = job->npu;
	int ret;

	if (job->submitted)
		return -EBUSY;
	if (copy_from_user(&job->request, request, sizeof(job->request)))
		return -EFAULT;
	npu->resume_ns = 0;
	ret = pm_runtime_resume_and_get(npu->dev);
	if (ret)
		return ret;
	job->result = (struct vnpu_result){ .resume_ns = npu->resume_ns };
	vnpu_map_input(job);

	spin_lock_irq(&npu->lock);
	job->number = ++npu->jobs;
	job->submitted = true;
	list_add_tail(&job->link, &npu->queue);
	if (vnpu_current_job(npu) == job)
		vnpu_start_job(npu);
	spin_unlock_irq(&npu->lock);
	return 0;
}

static void vnpu_retire(struct vnpu_job *job)
{
	struct device *dev = job->npu->dev;

	job->submitted = false;
	WRITE_ONCE(job->done, false);
	pm_runtime_mark_last_busy(dev);
	if (job->request.flags & VNPU_SUSPEND)
		pm_runtime_put_sync_suspend(dev);
	else
		pm_runtime_put_autosuspend(dev);
}

static noinline int vnpu_wait_job(struct vnpu_job *job, void __user *result)
{
	int ret = job->submitted ? wait_event_killable(job->wait, READ_ONCE(job->done)) : -ENOENT;

	if (ret)
		return ret;
	vnpu_retire(job);
	return copy_to_user(result, &job->result, sizeof(job->result)) ? -EFAULT : job->status;
}

static long vnpu_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct vnpu_job *job = file->private_data;
	int ret = -ENOTTY;

	if (!mutex_trylock(&job->busy))
		return -EBUSY;
	if (command == VNPU_SUBMIT)
		ret = vnpu_submit(job, (const void __user *)argument);
	else if (command == VNPU_WAIT)
		ret = vnpu_wait_job(job, (void __user *)argument);
	mutex_unlock(&job->busy);
	return ret;
}

static __poll_t vnpu_poll(struct file *file, poll_table *table)
{
	struct vnpu_job *job = file->private_data;

	poll_wait(file, &job->wait, table);
	return READ_ONCE(job->done) ? EPOLLIN | EPOLLRDNORM : 0;
}

static int vnpu_open(struct inode *inode, struct file *file)
{
	struct vnpu *npu = container_of(file->private_data, struct vnpu, misc);
	struct vnpu_job *job = kzalloc(sizeof(*job), GFP_KERNEL);
	int ret = job ? pm_runtime_resume_and_get(npu->dev) : -ENOMEM;

	if (ret) {
		kfree(job);
		return ret;
	}
	job->npu = npu;
	mutex_init(&job->busy);
	INIT_LIST_HEAD(&job->link);
	init_waitqueue_head(&job->wait);
	file->private_data = job;
	pm_runtime_mark_last_busy(npu->dev);
	pm_runtime_put_autosuspend(npu->dev);
	return 0;
}

static int vnpu_release(struct inode *inode, struct file *file)
{
	struct vnpu_job *job = file->private_data;
	struct vnpu *npu = job->npu;
	bool was_current;

	if (job->submitted && !(job->request.flags & VNPU_HANG))
		wait_event_timeout(job->wait, READ_ONCE(job->done), 10 * HZ);
	spin_lock_irq(&npu->lock);
	was_current = vnpu_current_job(npu) == job;
	list_del(&job->link);
	if (was_current)
		vnpu_start_job(npu);
	spin_unlock_irq(&npu->lock);
	if (job->submitted)
		vnpu_retire(job);
	pm_runtime_suspend(npu->dev);
	kfree(job);
	return 0;
}

static const struct file_operations vnpu_fops = {
	.owner = THIS_MODULE,
	.open = vnpu_open,
	.release = vnpu_release,
	.unlocked_ioctl = vnpu_ioctl,
	.poll = vnpu_poll,
};

static noinline void vnpu_load_firmware(void)
{
	msleep(FIRMWARE_MS);
	barrier();
}

static int vnpu_resume(struct device *dev)
{
	struct vnpu *npu = dev_get_drvdata(dev);
	u64 start = ktime_get_boottime_ns();
	int ret = clk_set_rate(npu->clock, FULL_HZ) ?: clk_prepare_enable(npu->clock);

	if (!ret)
		vnpu_load_firmware();
	npu->resume_ns = ktime_get_boottime_ns() - start;
	return ret;
}

static int vnpu_suspend(struct device *dev)
{
	struct vnpu *npu = dev_get_drvdata(dev);

	clk_disable_unprepare(npu->clock);
	return 0;
}

static DEFINE_RUNTIME_DEV_PM_OPS(vnpu_pm, vnpu_suspend, vnpu_resume, NULL);

static unsigned long vnpu_clock_rate(struct clk_hw *hw, unsigned long parent_hz)
{
	return container_of(hw, struct vnpu, clock_hw)->hz;
}

static int vnpu_clock_choose(struct clk_hw *hw, struct clk_rate_request *request)
{
	request->rate = clamp_val(request->rate, SAFE_HZ, FULL_HZ);
	return 0;
}

static int vnpu_clock_set(struct clk_hw *hw, unsigned long hz, unsigned long parent_hz)
{
	container_of(hw, struct vnpu, clock_hw)->hz = hz;
	return 0;
}

static const struct clk_ops vnpu_clock_ops = {
	.recalc_rate = vnpu_clock_rate,
	.determine_rate = vnpu_clock_choose,
	.set_rate = vnpu_clock_set,
};

static int vnpu_add_clock(struct vnpu *npu)
{
	const struct clk_init_data init = { .name = "vnpu_core", .ops = &vnpu_clock_ops };
	int ret;

	npu->hz = FULL_HZ;
	npu->clock_hw.init = &init;
	/* Before runtime PM is enabled, or the framework would resume the device for its clock. */
	ret = devm_clk_hw_register(npu->dev, &npu->clock_hw);
	npu->clock = npu->clock_hw.clk;
	return ret;
}

static int vnpu_add_irq(struct vnpu *npu)
{
	/* With no owner, or its own handler would keep the module from being unloaded. */
	npu->irq = __devm_irq_alloc_descs(npu->dev, -1, 0, 1, NUMA_NO_NODE, NULL, NULL);
	if (npu->irq < 0)
		return npu->irq;
	irq_set_chip_and_handler(npu->irq, &dummy_irq_chip, handle_simple_irq);
	irq_clear_status_flags(npu->irq, IRQ_NOREQUEST);
	return devm_request_threaded_irq(npu->dev, npu->irq, vnpu_irq, vnpu_irq_thread, 0, "vnpu",
					 npu);
}

static void vnpu_remove(void *data)
{
	struct vnpu *npu = data;

	misc_deregister(&npu->misc);
	hrtimer_cancel(&npu->hardware);
	cancel_delayed_work_sync(&npu->watchdog);
}

static int vnpu_probe(struct platform_device *pdev)
{
	struct vnpu *npu = devm_kzalloc(&pdev->dev, sizeof(*npu), GFP_KERNEL);
	int ret;

	if (!npu)
		return -ENOMEM;
	npu->dev = &pdev->dev;
	npu->misc = (struct miscdevice){ .minor = MISC_DYNAMIC_MINOR,
					 .name = "vnpu",
					 .fops = &vnpu_fops,
					 .parent = npu->dev,
					 .mode = 0666 };
	spin_lock_init(&npu->lock);
	INIT_LIST_HEAD(&npu->queue);
	INIT_DELAYED_WORK(&npu->watchdog, vnpu_time_out);
	hrtimer_init(&npu->hardware, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	npu->hardware.function = vnpu_raise_irq;
	platform_set_drvdata(pdev, npu);
	pm_runtime_set_autosuspend_delay(npu->dev, AUTOSUSPEND_MS);
	pm_runtime_use_autosuspend(npu->dev);

	ret = vnpu_add_clock(npu) ?: vnpu_add_irq(npu);
	ret = ret ?: devm_pm_runtime_enable(npu->dev);
	ret = ret ?: misc_register(&npu->misc);
	return ret ?: devm_add_action_or_reset(npu->dev, vnpu_remove, npu);
}

static struct platform_driver vnpu_driver = {
	.driver = { .name = "vnpu", .pm = &vnpu_pm },
};

static struct platform_device *vnpu_device;

static int __init vnpu_init(void)
{
	vnpu_device = platform_create_bundle(&vnpu_driver, vnpu_probe, NULL, 0, NULL, 0);
	return PTR_ERR_OR_ZERO(vnpu_device);
}
module_init(vnpu_init);

static void __exit vnpu_exit(void)
{
	platform_device_unregister(vnpu_device);
	platform_driver_unregister(&vnpu_driver);
}
module_exit(vnpu_exit);

MODULE_DESCRIPTION("A stand-in for a vendor's NPU driver");
MODULE_LICENSE("Dual BSD/GPL");
