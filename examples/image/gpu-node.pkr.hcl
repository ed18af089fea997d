# packer build -var host=ADDRESS -var key=FILE gpu-node.pkr.hcl
# Packer 1.10 and later need its Ansible plugin: packer plugins install github.com/hashicorp/ansible

variable "host" { type = string }
variable "key" { type = string }
variable "port" { default = 22 }
variable "user" { default = "root" }
variable "ansible_variables" { default = "{}" }

# A build machine that is running already. Put your cloud's or hypervisor's builder here.
source "null" "builder" {
  ssh_host             = var.host
  ssh_port             = var.port
  ssh_username         = var.user
  ssh_private_key_file = var.key
}

build {
  sources = ["source.null.builder"]

  provisioner "ansible" {
    playbook_file   = "${path.root}/image.yml"
    user            = var.user
    use_proxy       = false
    extra_arguments = ["--extra-vars", var.ansible_variables]
  }
}
