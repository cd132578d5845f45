#ifndef PL_KERNEL_PORT_H
#define PL_KERNEL_PORT_H

/* Around every use of the PCW core. Starting returns 0 or -ENOMEM. */
int pl_port_start(void);
void pl_port_stop(void);

#endif
